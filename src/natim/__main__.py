from natim._cli import main

raise SystemExit(main())
