# Try it with no camera: teachcam watch --source demo --rules examples/rules.yaml
# For the LED, upload led/led.ino to an Arduino, put its port below, and delete the two lines "enabled: false".
version: 1
lines: {middle: [0.5, 0, 0.5, 1]}
rules:
  - name: the cube has crossed
    when: {event: cross, label: Rubix Cube, where: middle}
    rest: 5
    do: [{sound: beep}]

  - name: the cube is away
    when: {label: Rubix Cube, count: 0, for: 600}
    do: [{sound: chime}, {notify: Put the cube back}, {snapshot: pictures}]

  - name: LED on
    when: {label: Rubix Cube, at_least: 1}
    do: [{serial: {port: COM3, line: "ON"}}]  # such as /dev/cu.usbmodem1101 on macOS, or /dev/ttyACM0 on Linux
    enabled: false

  - name: LED off
    when: {label: Rubix Cube, count: 0}
    do: [{serial: {port: COM3, line: "OFF"}}]
    enabled: false

  - name: camera lost
    when: {camera: lost, for: 30}
    do: [{notify: The camera gives no picture}]
