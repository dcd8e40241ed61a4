-- Sends whatever Orthanc stores on to the listener, reports aside.
function OnStoredInstance(instanceId, tags, metadata, origin)
   if tags['Modality'] ~= 'SR' then
      SendToModality(instanceId, 'medvqa')
   end
end
