package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// handoverVariable tells a new process the addresses, as the settings spell them,
// of the listeners that it was given. Their descriptors follow reportDescriptor.
const handoverVariable = "_PGMOAT_HANDOVER"

// reportDescriptor is a pipe to the old process, which waits for reportReady or an error's text.
const (
	reportDescriptor = 3
	reportReady      = "ready"
)

// port is a listener and the setting that asked for it.
type port struct {
	net.Listener
	address string
}

// inheritance is what an older process has handed to this one. It is empty at a plain start.
type inheritance struct {
	report *os.File
	// sockets are by the flag that sets their address, and each is named for that address.
	sockets map[string]*os.File
}

func inherit() *inheritance {
	addresses := strings.Fields(os.Getenv(handoverVariable))
	if len(addresses) == 0 {
		return &inheritance{}
	}
	take := func(descriptor int, name string) *os.File {
		syscall.CloseOnExec(descriptor)
		return os.NewFile(uintptr(descriptor), name)
	}
	in := &inheritance{report: take(reportDescriptor, "report"), sockets: map[string]*os.File{}}
	for i, flag := range []string{"--listen", "--admin"} {
		if i < len(addresses) {
			in.sockets[flag] = take(reportDescriptor+1+i, addresses[i])
		}
	}
	return in
}

// listen takes over the old process's listener if its address is unchanged, or opens one.
func (in *inheritance) listen(address, flag string) (_ port, err error) {
	var listener net.Listener
	switch old := in.sockets[flag]; {
	case old == nil:
		listener, err = net.Listen("tcp", address)
	case old.Name() == address:
		listener, err = net.FileListener(old)
	default:
		listener, err = listenBeside(old, address)
	}
	switch {
	case err == nil:
		return port{listener, address}, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return port{}, fmt.Errorf("%w: stop what is using that address, or choose another with %s", err, flag)
	case errors.Is(err, syscall.EACCES):
		return port{}, fmt.Errorf("%w: choose a port above 1023 with %s", err, flag)
	}
	return port{}, fmt.Errorf("%w: choose an address of this machine with %s", err, flag)
}

// listenBeside opens a listener whose address may overlap an old one's, as 0.0.0.0:6543
// does 127.0.0.1:6543. The port is shared for that moment only.
func listenBeside(old *os.File, address string) (net.Listener, error) {
	raw, err := old.SyscallConn()
	if err != nil {
		return nil, err
	}
	sockets := []syscall.RawConn{raw}
	share := func(on int) {
		for _, socket := range sockets {
			// If it fails, so does Listen.
			_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, on) })
		}
	}
	defer share(0)
	config := net.ListenConfig{Control: func(_, _ string, fresh syscall.RawConn) error {
		sockets = append(sockets, fresh)
		share(1)
		return nil
	}}
	return config.Listen(context.Background(), "tcp", address)
}

// finish closes the inherited copies of the listeners, and tells whoever started us how the start went.
func (in *inheritance) finish(failure error) {
	for _, socket := range in.sockets {
		socket.Close()
	}
	switch {
	case in.report == nil && failure == nil:
		notifySystemd("READY=1")
	case in.report == nil:
	case failure == nil:
		fmt.Fprint(in.report, reportReady)
	default:
		fmt.Fprint(in.report, failure)
	}
	in.report.Close()
}

// file copies the listener's descriptor. TCPListener.File would not do: giving
// its result to a process makes the socket blocking, for us too.
func (p port) file() (*os.File, error) {
	socket, _ := p.Listener.(syscall.Conn)
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied int
	if closed := raw.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil || err != nil {
		return nil, errors.Join(closed, err)
	}
	return os.NewFile(uintptr(copied), p.address), nil
}

// notifySystemd does nothing unless systemd is listening.
func notifySystemd(message string) {
	if conn, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET")); err == nil {
		fmt.Fprint(conn, message)
		conn.Close()
	}
}
