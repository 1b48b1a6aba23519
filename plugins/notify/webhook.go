package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/plugins/sdk"
)

// sendJSON posts the event itself, with the headers of the Standard Webhooks scheme.
func (d *delivery) sendJSON(ctx context.Context, e *sdk.Event, key string) error {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {e.ID}, "Webhook-Timestamp": {timestamp}}
	if key != "" {
		signature, err := sign(key, e.ID, timestamp, e.JSON)
		if err != nil {
			return err
		}
		header.Set("Webhook-Signature", signature)
	}
	_, err := d.postJSON(ctx, d.url.String(), header, e.JSON)
	return err
}

func sign(key, id, timestamp string, body []byte) (string, error) {
	key = strings.TrimSpace(key)
	secret := []byte(key)
	var err error
	if encoded, ok := strings.CutPrefix(key, "whsec_"); ok {
		secret, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	}
	if err != nil || len(secret) == 0 {
		return "", refusal("The key is blank, or has something other than base64 after whsec_.").Fix("Copy the receiver's whole signing key.")
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)), nil
}
