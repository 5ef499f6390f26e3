name: skillpress
version: 0.1.0
description: A development method for coding agents
author: {name: The skillpress authors}
license: MIT
