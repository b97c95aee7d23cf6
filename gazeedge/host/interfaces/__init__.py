"""Other people's protocols: Gazepoint's Open Gaze API and Lab Streaming Layer."""
