"""Where notices go. The command line prints them, and a program can attach its own handler."""

import logging

log = logging.getLogger("ngramstore")
