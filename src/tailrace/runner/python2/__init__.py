"""Python 2 source on Python 3: telling it apart, converting its syntax, keeping its meaning."""
