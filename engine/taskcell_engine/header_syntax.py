"""What HTTP allows in a header, of a request or of a response."""

import re

# A header's name, or a method.
TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
# No value may hold one.
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
