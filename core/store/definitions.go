package store

// SaveDefinition keeps a job's settings under their digest.
func (tx *Tx) SaveDefinition(digest string, settings map[string]string) {
	tx.exec("INSERT INTO definitions (digest, settings) VALUES (?, ?) ON CONFLICT DO NOTHING", digest, encode(tx, &settings))
}

// HasDefinition reports whether settings are kept under the digest.
func (tx *Tx) HasDefinition(digest string) bool {
	return tx.get("SELECT 1 FROM definitions WHERE digest = ?", args{digest}, new(int))
}

// Definition returns the settings that a run started with.
func (tx *Tx) Definition(digest string) map[string]string {
	var settings string
	tx.get("SELECT settings FROM definitions WHERE digest = ?", args{digest}, &settings)
	return decode[map[string]string](tx, settings)
}
