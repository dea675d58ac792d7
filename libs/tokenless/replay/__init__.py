"""What Tokenless would have saved on the transcripts that agent hosts keep. Nothing here writes a file."""
