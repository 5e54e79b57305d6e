# GitHub documents both of these, and actionlint 1.7.12 knows neither.
paths:
  .github/workflows/{check,command,evaluate}.yml:
    ignore:
      - property "workflow_(repository|sha)" is not defined in object type
      - unexpected key "queue" for "concurrency" section
