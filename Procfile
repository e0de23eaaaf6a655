web: sentuit dashboard
worker: sentuit run
