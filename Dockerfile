# GitHub builds this file in every job, so each line is here for the action and nothing else.
ARG BASE=python:3.13-slim-bookworm
FROM ${BASE}

COPY . /tmp/source
# The environment borrows the base's pip. The build backend stays in /tmp, and is thrown away.
RUN set -eu; cd /tmp/source; \
    python3 -m venv --without-pip --system-site-packages /opt/system1; \
    install="/opt/system1/bin/python -m pip --quiet --disable-pip-version-check --no-cache-dir \
        install --root-user-action ignore --no-warn-script-location --no-deps --no-compile"; \
    locked="--require-hashes --only-binary :all: --ignore-installed"; \
    $install $locked -r requirements/image.txt & libraries=$!; \
    $install $locked -r requirements/build.txt --target /tmp/backend; \
    PYTHONPATH=/tmp/backend python3 -m hatchling build --target wheel; \
    wait $libraries; \
    $install dist/*.whl; \
    /opt/system1/bin/python -m compileall -q -j 0 /opt/system1/lib; \
    cd /; rm -rf /tmp/source /tmp/backend

# No USER: GitHub's mounts need root. No shell: dash drops inputs whose names have a hyphen.
# -I keeps the caller's checkout, HOME and PYTHON* variables off the module path.
ENTRYPOINT ["/opt/system1/bin/python", "-I", "-u", "-m", "system1_action", "action"]
