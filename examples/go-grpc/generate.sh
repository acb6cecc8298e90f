#!/bin/sh
# This writes the protocol's Go code into arena/. It needs protoc, protoc-gen-go and protoc-gen-go-grpc.
set -e
hearts proto proto
into="Mhearts_arena/v1/cards.proto=bot/arena;arena,Mhearts_arena/v1/referee.proto=bot/arena;arena,module=bot"
protoc -I proto --go_out=. --go_opt="$into" --go-grpc_out=. --go-grpc_opt="$into" \
    hearts_arena/v1/cards.proto hearts_arena/v1/referee.proto
