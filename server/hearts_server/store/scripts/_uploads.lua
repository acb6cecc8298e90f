-- Forgets a version's upload, if it has one. The archive goes too, unless another version has the same one.
local function release_upload(uploads, users, archive_prefix, version)
  local upload = hget_json(uploads, version)
  if not upload then return end
  redis.call('HDEL', uploads, version)
  if redis.call('HINCRBY', users, upload.digest, -1) <= 0 then
    redis.call('HDEL', users, upload.digest)
    redis.call('UNLINK', archive_prefix .. upload.digest)
  end
end
