"""What both commands do before their work.

`commands` prints a `UserError` as one line, `threads` limits the numeric libraries to one thread, `compiling`
fills Numba's cache so that the first frame does not wait for the compiler, and `loading` reads that cache cheaply.
"""
