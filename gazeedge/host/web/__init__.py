"""The pages, and the loopback HTTP server that they share with the Python client.

`server` turns `POST /api/NAME` into a call from a `CallTable`, and `GET /api/NAME` into a stream of JSON lines. `guard`
lets through only requests with the token, which a page gets in its address and a script from the state folder. The
pages, in `static`, keep no state of their own that matters: they draw what the streams say.
"""
