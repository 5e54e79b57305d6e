# GitHub builds this file in every job, so it holds only what the action uses.
ARG BASE=python:3.13-slim-trixie
FROM ${BASE}

COPY . /tmp/source
# uv installs several times faster than pip; it and the build backend are thrown away.
# The environment sees the base's pip, for the runs that install the local model or a subject.
RUN set -eu; cd /tmp/source; \
    python3 -m pip --quiet --disable-pip-version-check --no-cache-dir install --no-compile \
        --root-user-action ignore --require-hashes --only-binary :all: \
        --target /tmp/tools -r requirements/installer.txt; \
    python3 -m venv --without-pip --system-site-packages /opt/system1; \
    install="/tmp/tools/bin/uv --quiet --no-cache pip install --python /opt/system1 \
        --no-deps --only-binary :all:"; \
    $install --require-hashes -r requirements/build.txt --target /tmp/tools; \
    PYTHONPATH=/tmp/tools python3 -m hatchling build --target wheel; \
    $install --require-hashes -r requirements/image.txt; \
    $install dist/*.whl; \
    python3 -m compileall -q -j 0 /opt/system1/lib; \
    cd /; rm -rf /tmp/source /tmp/tools

# No USER: GitHub's mounts need root. No shell: dash drops inputs whose names have a hyphen.
# -I keeps the caller's checkout, HOME and PYTHON* variables off the module path.
ENTRYPOINT ["/opt/system1/bin/python", "-I", "-u", "-m", "system1_action", "action"]
