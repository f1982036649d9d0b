import sys

from ctx_cli.entry import main

sys.exit(main())
