"""What the device's service keeps across restarts, all in one `folder`.

`profiles` saves what has been learnt of each participant, on a thread of its own. `checkpoints` are earlier copies, to
which a forget goes back. `order_log` lists the orders carried out, so that a repeated one takes effect once.
`stopped` carries out orders while no service runs, for a webcam, whose folder is on the PC.
"""
