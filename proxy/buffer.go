package proxy

import "sync"

// A link holds a buffer only while it has bytes in it, so idle connections have
// none. One that is carrying bulk data reads into a larger one, for fewer system calls.
const (
	bufferSize = 64 << 10
	bulkSize   = 4 * bufferSize
)

var (
	buffers     = sync.Pool{New: func() any { return new([bufferSize]byte) }}
	bulkBuffers = sync.Pool{New: func() any { return new([bulkSize]byte) }}
)

func takeBuffer() []byte {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	return buffer[:0]
}

func takeBulkBuffer() []byte {
	buffer, _ := bulkBuffers.Get().(*[bulkSize]byte)
	return buffer[:0]
}

// releaseBuffer leaves a buffer of any other size to the garbage collector.
func releaseBuffer(buffer []byte) {
	switch cap(buffer) {
	case bufferSize:
		buffers.Put((*[bufferSize]byte)(buffer[:bufferSize]))
	case bulkSize:
		bulkBuffers.Put((*[bulkSize]byte)(buffer[:bulkSize]))
	}
}
