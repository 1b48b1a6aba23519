//go:build !linux && !windows

package awake

import (
	"context"
	"fmt"
	"runtime"
)

func inhibit(context.Context) (func(), error) {
	return nil, fmt.Errorf("keep_awake is not supported on %s", runtime.GOOS)
}
