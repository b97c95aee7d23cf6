"""A server for Gazepoint's Open Gaze API, so that scripts written for that tracker run unchanged."""
