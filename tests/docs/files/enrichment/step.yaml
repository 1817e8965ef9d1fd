sources:
  clicks: {input: clicks.jsonl}
steps:
  located:
    from: clicks
    # The block
sinks:
  out: {from: located, output: "-"}
