"""Writes one SLS line for each saving in the stream of events."""
