format: 1
faults: []
