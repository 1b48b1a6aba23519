package disk

import (
	"strings"

	"golang.org/x/sys/windows"
)

func restrict(dir string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// Full access for the user and the system, handed down to all that is inside.
	want, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")(A;OICI;FA;;;SY)")
	if err != nil {
		return err
	}
	// Setting the list visits every file below the folder, so do it only once.
	have, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err == nil && strings.Replace(have.String(), "D:PAI(", "D:P(", 1) == want.String() {
		return nil
	}
	list, _, err := want.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}

func available(dir string) (int64, error) {
	// A share's name is accepted only with a backslash at its end.
	name, err := windows.UTF16PtrFromString(strings.TrimRight(dir, `\/`) + `\`)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), err
}
