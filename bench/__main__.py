"""python -m bench [PART...] measures the performance page, and python -m bench gpu the GPU."""

import sys

# A machine with a GPU need not have the rivals that the page is measured against.
if sys.argv[1:] == ["gpu"]:
    from bench.gpu import main
else:
    from bench.performance import main

main()
