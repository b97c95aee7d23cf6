"""Getting recordings from a participant's computer to the lab.

`collecting` keeps a folder of copies up to date, and `copying` makes each one: verified, and encrypted if the study has
a key. `daily_collection` runs that unattended. `decrypting` is the lab's side. The folder's layout is in
`gazeedge.host.recording.collected`, because analysis reads it too.
"""
