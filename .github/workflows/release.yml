name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  preflight:
    name: Preflight
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: |
          if ! grep --quiet --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml; then
            echo "::error::The tag is not the version in pyproject.toml. Correct one of them."
            exit 1
          fi
      - name: Hold the local model to its floors, recording nothing
        run: make preflight

  publish:
    name: Publish the image
    needs: preflight
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # To push the image.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --pull --tag candidate \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Smoke-test
        run: .ci/smoke-test candidate
      - name: Push the image that was tested
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          trap 'docker logout ghcr.io' EXIT
          docker tag candidate "$image"
          docker push "$image"
          pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image")
          echo "Pin this release with \`uses: docker://$pinned\`" >>"$GITHUB_STEP_SUMMARY"
