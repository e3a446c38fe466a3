# Edits without words. The last one also replaces the generated prompt.
- {image: images/meadow.png, operation: set, number: 7}
- {image: images/snow.png, subject: sheep, number: 1, into: cow}
- {image: images/table.png, scene: at night, prompt: apples at night}
