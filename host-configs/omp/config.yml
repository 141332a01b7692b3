compaction:
  dropUseless: false
  supersedeReads: false
