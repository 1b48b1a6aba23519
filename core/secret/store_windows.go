package secret

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// seal encrypts with DPAPI, under a key that only this user's logon can use.
func seal(value []byte) ([]byte, error) {
	var out windows.DataBlob
	if err := windows.CryptProtectData(blob(value), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &out); err != nil {
		return nil, fmt.Errorf("Windows could not encrypt it, as happens in a logon that was made without a password: %w", err)
	}
	return take(out), nil
}

func unseal(data []byte) ([]byte, error) {
	var out windows.DataBlob
	if err := windows.CryptUnprotectData(blob(data), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &out); err != nil {
		return nil, fmt.Errorf("it is damaged, or was set by another user or on another machine: %w", err)
	}
	return take(out), nil
}

func blob(data []byte) *windows.DataBlob {
	return &windows.DataBlob{Size: uint32(len(data)), Data: unsafe.SliceData(data)}
}

// take copies a blob that Windows allocated, and frees it.
func take(b windows.DataBlob) []byte {
	data := bytes.Clone(unsafe.Slice(b.Data, b.Size))
	_, _ = windows.LocalFree(windows.Handle(unsafe.Pointer(b.Data)))
	return data
}

// whileBusy repeats do while a reader, a writer or a virus scanner has the file open.
func whileBusy(do func() error) error {
	deadline := time.Now().Add(5 * time.Second)
	for {
		err := do()
		busy := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !busy || time.Now().After(deadline) {
			return err
		}
		time.Sleep(rand.N(10 * time.Millisecond))
	}
}

// Windows has no way to flush a folder; NTFS journals its changes.
func syncDir(string) error { return nil }
