//go:build unix && !linux

package inbox

import (
	"io/fs"
	"time"
)

func hasWriter(string, bool) (busy, known bool) { return false, false }
func isRemote(string) bool                      { return false }
func changeTime(info fs.FileInfo) time.Time     { return info.ModTime() }
func move(from, to string) error                { return lookAndMove(from, to) }
