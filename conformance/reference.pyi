# Shows type checkers in a checkout where `conformance.reference` is. Not shipped.
from reference import *  # noqa: F403
