"""`ccdd serve`: a supervisor, and one worker process for each feed."""
