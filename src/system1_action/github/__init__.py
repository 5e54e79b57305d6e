"""GitHub's API, one module a topic. It knows nothing of reports and reads no environment.

Make a `client.Repository`, and hand it to the functions of the other modules.
Whatever goes wrong at GitHub is an `errors.GitHubError`; unusable input is a `Refusal`.
"""
