package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// errNotOffered is what a file system gives for a request that it does not know.
var errNotOffered error = windows.ERROR_INVALID_FUNCTION

// openFolderToSync asks for the right to add a file. FlushFileBuffers needs a right
// to write, and package os opens no folder with one.
func openFolderToSync(root *os.Root, name string) (*os.File, error) {
	const addFile = windows.FILE_WRITE_DATA // FILE_ADD_FILE in winnt.h
	return openIn(root, name, "", addFile, windows.FILE_OPEN, nil)
}

// createLike creates temp with the access control list of the file at name. With
// its folder's list it could be more open, if only for a moment.
func createLike(root *os.Root, temp, name string, _ fs.FileInfo) (*os.File, error) {
	old, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer old.Close() //nolint:errcheck // only read
	acl, err := windows.GetSecurityInfo(
		windows.Handle(old.Fd()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, errNotOffered) {
		return nil, &fs.PathError{Op: "read permissions of", Path: name, Err: err}
	}
	folder, base := filepath.Split(temp)
	return openIn(root, folder+".", base, windows.FILE_GENERIC_WRITE, windows.FILE_CREATE, acl)
}

// openIn opens a name in one of root's folders. An empty name is the folder itself.
func openIn(
	root *os.Root, folder, name string, access, disposition uint32, acl *windows.SECURITY_DESCRIPTOR,
) (*os.File, error) {
	parent, err := root.Open(folder)
	if err != nil {
		return nil, err
	}
	defer parent.Close() //nolint:errcheck // only read
	path := filepath.Join(parent.Name(), name)
	object := windows.OBJECT_ATTRIBUTES{RootDirectory: windows.Handle(parent.Fd()), SecurityDescriptor: acl}
	object.Length = uint32(unsafe.Sizeof(object))
	object.ObjectName, err = windows.NewNTUnicodeString(name)
	if err != nil {
		return nil, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	err = windows.NtCreateFile(&handle, access|windows.SYNCHRONIZE, &object, new(windows.IO_STATUS_BLOCK), nil,
		windows.FILE_ATTRIBUTE_NORMAL, share, disposition, windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	var status windows.NTStatus
	if errors.As(err, &status) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: status.Errno()}
	}
	return os.NewFile(uintptr(handle), path), nil
}
