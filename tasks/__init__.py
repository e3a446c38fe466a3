"""One Prefect task a stage: take pending items, call qlcore, commit to the store."""
