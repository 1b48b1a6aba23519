package service

import (
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	wmClose           = 0x0010
	wmQueryEndSession = 0x0011
	wmEndSession      = 0x0016
	wmApp             = 0x8000

	windowClass = "orchestrator"
	// The first level of shutdown that is open to applications. Jobs have a
	// later one, so they are still there for the daemon to stop.
	firstToShutDown = 0x3ff
)

var user32 = windows.NewLazySystemDLL("user32.dll")

// call is for functions whose failure shows in their result, or leaves nothing to do.
//
//go:uintptrescapes
func call(dll *windows.LazyDLL, name string, args ...uintptr) uintptr {
	result, _, _ := dll.NewProc(name).Call(args...)
	return result
}

// A session is one caller's interest in the end of the user's logon.
type session struct {
	stop     func()
	released <-chan struct{}
}

// sessions finds a window's session. Go never frees a callback, so all windows share one.
var sessions sync.Map

// watchSession calls stop at logoff or shutdown, and holds that up until
// released is closed. Windows sends console events for these only to a process
// that has a console and has not loaded user32, but tells every top-level
// window, even one that is never shown.
func watchSession(stop func(), released <-chan struct{}) {
	if user32.Load() != nil {
		return // An edition with no desktop, where the console events do arrive.
	}
	runtime.LockOSThread() // The window and its messages belong to this thread, and end with it.
	_ = windows.SetProcessShutdownParameters(firstToShutDown, windows.SHUTDOWN_NORETRY)
	class := uintptr(registerClass())
	window := call(user32, "CreateWindowExW", 0, class, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(windowClass))),
		0, 0, 0, 0, 0, 0, 0, uintptr(module()), 0)
	if window == 0 {
		return
	}
	sessions.Store(window, session{stop, released})
	defer sessions.Delete(window)
	defer call(user32, "DestroyWindow", window)
	go func() {
		<-released
		call(user32, "PostMessageW", window, wmApp, 0, 0)
	}()
	var message struct { // MSG
		window uintptr
		kind   uint32
		_      [5]uintptr
	}
	for int32(call(user32, "GetMessageW", uintptr(unsafe.Pointer(&message)), 0, 0, 0)) > 0 && message.kind != wmApp {
		call(user32, "DispatchMessageW", uintptr(unsafe.Pointer(&message)))
	}
}

func module() (handle windows.Handle) {
	_ = windows.GetModuleHandleEx(0, nil, &handle)
	return handle
}

var registerClass = sync.OnceValue(func() uint16 {
	class := struct { // WNDCLASSW
		_         uint32
		procedure uintptr
		_         [2]int32
		module    windows.Handle
		_         [4]uintptr
		name      *uint16
	}{procedure: windows.NewCallback(windowProcedure), module: module(), name: windows.StringToUTF16Ptr(windowClass)}
	return uint16(call(user32, "RegisterClassW", uintptr(unsafe.Pointer(&class))))
})

func windowProcedure(window, message, wParam, lParam uintptr) uintptr {
	found, _ := sessions.Load(window)
	s, known := found.(session)
	switch {
	case known && message == wmQueryEndSession:
		// Without a reason to show, a hidden window gets five seconds.
		call(user32, "ShutdownBlockReasonCreate", window, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Stopping scheduled jobs"))))
		return 1
	case known && message == wmEndSession:
		// The process may be ended as soon as this returns. wParam is 0 when
		// the shutdown was called off.
		if wParam != 0 {
			s.stop()
			<-s.released
		}
		call(user32, "ShutdownBlockReasonDestroy", window)
		return 0
	case known && message == wmClose: // taskkill without /F
		s.stop()
		return 0
	}
	return call(user32, "DefWindowProcW", window, message, wParam, lParam)
}
