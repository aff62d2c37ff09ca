package eventlog

import (
	"bytes"
	"io"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// NewDiagnostics returns a logger for pgmoat's own troubles that never waits for
// out and thins out repeats, and a function that flushes it for the last time.
func NewDiagnostics(out io.Writer) (*zap.Logger, func()) {
	lines, stop, done := make(lossyWriter, 256), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case line := <-lines:
				_, _ = out.Write(line)
			case <-stop:
				for len(lines) > 0 {
					_, _ = out.Write(<-lines)
				}
				return
			}
		}
	}()
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.RFC3339TimeEncoder, EncodeLevel: zapcore.CapitalLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	})
	const firstEachSecond, thenEvery = 5, 1000
	core := zapcore.NewSamplerWithOptions(zapcore.NewCore(encoder, zapcore.AddSync(lines), zap.InfoLevel), time.Second, firstEachSecond, thenEvery)
	return zap.New(core), func() {
		close(stop)
		select {
		case <-done:
		case <-time.After(closeTime):
		}
	}
}

type lossyWriter chan []byte

func (w lossyWriter) Write(line []byte) (int, error) {
	select {
	case w <- bytes.Clone(line):
	default:
	}
	return len(line), nil
}
