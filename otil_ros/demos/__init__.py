"""Loading, parting and trimming demos from any source, and drafting a robot file."""
