"""Measuring the tracker: sequences with known ids, ByteTrack as the peer, and TrackEval's scores."""
