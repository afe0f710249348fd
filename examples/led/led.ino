// Lights the board's own LED on the line "ON", and puts it out on "OFF". ../rules.yaml sends those lines.

void setup() {
  pinMode(LED_BUILTIN, OUTPUT);
  Serial.begin(9600);  // a rule's speed, unless it names a baud
}

void loop() {
  if (!Serial.available()) {
    return;
  }
  String line = Serial.readStringUntil('\n');
  if (line == "ON") {
    digitalWrite(LED_BUILTIN, HIGH);
  } else if (line == "OFF") {
    digitalWrite(LED_BUILTIN, LOW);
  }
}
