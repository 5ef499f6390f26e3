bootstrap: house-rules
