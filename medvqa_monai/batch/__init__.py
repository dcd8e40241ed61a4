"""Answering a whole archive on many processes, with a ledger that lets a stopped run carry on."""
