"""ReviewHub and Label Studio, back to back on the same records."""
