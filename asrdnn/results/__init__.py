"""The results of a work directory. A PER is shown only while all that it rests on holds."""
