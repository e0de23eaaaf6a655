worker: sentuit run
web: sentuit dashboard
