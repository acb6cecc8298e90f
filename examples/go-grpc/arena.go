package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"io"
	"log"
	"math/big"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	pb "bot/arena"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// A client keeps what outlasts one stream.
type client struct {
	hello      *pb.Hello // Every stream repeats it, with the capacity that is wanted by then.
	address    string
	fallbacks  []string
	transport  grpc.DialOption
	interrupts chan os.Signal
	failures   int // This counts the streams since the last welcome.
}

func setting(name, otherwise string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return otherwise
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func newClient() *client {
	instance := make([]byte, 16)
	must(rand.Read(instance))
	capacity := uint32(must(strconv.Atoi(setting("HEARTS_TABLES", "1"))))
	server := setting("HEARTS_SERVER", "127.0.0.1:50051")
	c := &client{
		hello: &pb.Hello{
			Bot:        setting("HEARTS_BOT", "go-grpc"),
			Version:    setting("HEARTS_VERSION", "1"),
			Ladder:     os.Getenv("HEARTS_LADDER"),
			InstanceId: hex.EncodeToString(instance),
			Capacity:   &capacity,
		},
		address:    strings.TrimPrefix(server, "grpcs://"), // gRPC understands unix:PATH by itself.
		transport:  grpc.WithInsecure(),
		interrupts: make(chan os.Signal, 1),
	}
	if authority := os.Getenv("HEARTS_CA"); c.address != server && authority != "" {
		c.transport = grpc.WithTransportCredentials(must(credentials.NewClientTLSFromFile(authority, "")))
	} else if c.address != server {
		c.transport = grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{}))
	}
	signal.Notify(c.interrupts, os.Interrupt)
	return c
}

// run plays until the referee ends a stream with OK, or refuses the bot.
func run() {
	c := newClient()
	for {
		err := c.stream()
		if errors.Is(err, io.EOF) {
			return
		}
		switch status.Code(err) {
		case codes.Unavailable, codes.Canceled, codes.Internal, codes.Unknown, codes.DeadlineExceeded:
		default:
			log.Fatal(status.Convert(err).Message())
		}
		if c.failures++; c.failures == 1 {
			log.Print(status.Convert(err).Message())
		} else if c.failures%7 == 0 && len(c.fallbacks) > 0 { // The games are on this node, so it had several tries.
			c.address, c.fallbacks = c.fallbacks[0], append(c.fallbacks[1:], c.address)
		}
		wait := 2 * time.Second
		if c.failures < 7 {
			wait = 25 * time.Millisecond << c.failures
		}
		time.Sleep(wait - time.Duration(must(rand.Int(rand.Reader, big.NewInt(int64(wait/2)))).Int64()))
	}
}

// stream plays on one stream, and returns how it ended. The result io.EOF stands for OK.
func (c *client) stream() error {
	connection := must(grpc.Dial(c.address, c.transport))
	defer connection.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if token := os.Getenv("HEARTS_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	patience := 15 * time.Second
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()
	stream, err := pb.NewRefereeServiceClient(connection).Play(ctx)
	if err != nil {
		return err
	}

	// Only this goroutine sends. If that fails, Recv gives the cause.
	responses, ending := make(chan *pb.PlayResponse), make(chan error, 1)
	go func() {
		for {
			response, err := stream.Recv()
			if err != nil {
				ending <- err
				return
			}
			responses <- response
		}
	}()
	stream.Send(&pb.PlayRequest{Kind: &pb.PlayRequest_Hello{Hello: c.hello}})
	for {
		select {
		case err := <-ending:
			return err
		case <-c.interrupts:
			signal.Stop(c.interrupts) // A second Ctrl-C ends the program as usual.
			*c.hello.Capacity = 0
			stream.Send(&pb.PlayRequest{Kind: &pb.PlayRequest_Capacity{Capacity: &pb.Capacity{}}})
		case response := <-responses:
			silence.Stop()
			if answers := c.hear(response.Events, &patience); len(answers) > 0 {
				stream.Send(&pb.PlayRequest{Kind: &pb.PlayRequest_Answers{Answers: &pb.Answers{Answers: answers}}})
			}
			silence.Reset(patience)
		}
	}
}

// hear returns the answers to the prompts among the events, and ignores the kinds that it does not know.
func (c *client) hear(events []*pb.Event, patience *time.Duration) (answers []*pb.Answer) {
	for _, event := range events {
		switch kind := event.Kind.(type) {
		case *pb.Event_Prompt:
			prompt := kind.Prompt
			answers = append(answers, &pb.Answer{GameId: prompt.GameId, DecisionId: prompt.DecisionId, Cards: choose(prompt)})
		case *pb.Event_Welcome:
			c.failures, c.fallbacks = 0, kind.Welcome.FallbackAddresses
			*patience = time.Duration(3 * kind.Welcome.HeartbeatSeconds * float64(time.Second))
		case *pb.Event_Heartbeat:
			if len(kind.Heartbeat.FallbackAddresses) > 0 {
				c.fallbacks = kind.Heartbeat.FallbackAddresses
			}
		case *pb.Event_Move:
			c.address = kind.Move.Address
		case *pb.Event_Fault:
			log.Print(kind.Fault.Message)
		case *pb.Event_Benched:
			log.Print(kind.Benched.Message)
		case *pb.Event_Notice:
			log.Print(kind.Notice.Message)
		}
	}
	return answers
}
