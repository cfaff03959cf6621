"""`python redirected.py PORT ARGUMENTS` runs priorwatch with every HTTP request sent to that port on loopback."""

import sys

from requests.adapters import HTTPAdapter


def redirect(port, send=HTTPAdapter.send):
    """A replacement for `HTTPAdapter.send`. The host that was meant becomes the start of the path."""

    def redirected(adapter, request, **options):
        request.url = f"http://127.0.0.1:{port}/{request.url.partition('://')[2]}"
        return send(adapter, request, **options | {"proxies": {}})

    return redirected


if __name__ == "__main__":
    from priorwatch.cli import main

    HTTPAdapter.send = redirect(sys.argv.pop(1))
    main()
