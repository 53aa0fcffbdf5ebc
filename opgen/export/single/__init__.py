"""An operator as one .asc file, which registers itself with torch."""
