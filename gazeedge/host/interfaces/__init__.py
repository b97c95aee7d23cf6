"""Other people's protocols: Gazepoint's Open Gaze API and Lab Streaming Layer.

Each subscribes to the companion's live samples and never waits for its reader, so a slow one only loses samples.
"""
